// Downloads.

/** Characters that a terminal or a spreadsheet would obey rather than show. */
const OBEYED = /(?![\t\r\n])[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/**
 * A spreadsheet would run text that starts like a formula; a leading apostrophe keeps it text.
 * @param {unknown} value
 */
function cell(value) {
  const raw = value == null ? "" : typeof value === "object" ? JSON.stringify(value) : String(value);
  const plain = raw.replace(OBEYED, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const text = typeof value === "string" && /^ *[=+\-@\t\r\n]/.test(plain) ? `'${plain}` : plain;
  return /[,;"\r\n\t]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {Row[]} rows */
export function csvText(rows) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  return lines.map((line) => `${line.map(cell).join(",")}\n`).join("");
}

/** @param {string} name @param {string} text */
export function download(name, text) {
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(new Blob([text], { type: name.endsWith(".csv") ? "text/csv" : "text/plain" }));
  anchor.download = name.replace(/[^\w.]+/g, "-").slice(-120);
  anchor.click();
  URL.revokeObjectURL(anchor.href);
}
