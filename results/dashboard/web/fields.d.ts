// A result's fields, as common/data/result.h lists them. assets.c makes the module.
export const FIELDS: Record<string, { label: string; unit: string; role: string; worse: string }>;
