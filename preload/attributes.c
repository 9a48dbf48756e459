#include "preload/attributes.h"

static _Atomic bool sets_clusters;

static void take(const LaunchAttribute *attribute, Call *call)
{
    switch (attribute->id) {
    case ATTRIBUTE_COOPERATIVE:
        call->shape.cooperative = attribute->value[0] != 0;
        break;
    case ATTRIBUTE_CLUSTER:
        memcpy(call->shape.cluster, attribute->value, sizeof call->shape.cluster);
        break;
    case ATTRIBUTE_PREFERRED_CLUSTER:
    case ATTRIBUTE_DEVICE_UPDATABLE:
        call->has_odd_attribute |= attribute->value[0] != 0;
        break;
    default:
        call->has_odd_attribute |= attribute->id > ATTRIBUTE_NEWEST_KNOWN;
    }
}

void attributes_of_config(const LaunchConfig *config, Call *call)
{
    for (unsigned i = 0; config->attributes && i < config->attribute_count; i++)
        take(&config->attributes[i], call);
}

void attributes_of_node(void *node, Call *call)
{
    static const unsigned asked[] = {ATTRIBUTE_COOPERATIVE, ATTRIBUTE_CLUSTER, ATTRIBUTE_PREFERRED_CLUSTER,
                                     ATTRIBUTE_DEVICE_UPDATABLE};

    for (size_t i = 0; i < sizeof asked / sizeof *asked; i++) {
        LaunchAttribute attribute = {.id = asked[i]};
        if (!driver()->cuGraphKernelNodeGetAttribute(node, (int)attribute.id, attribute.value))
            take(&attribute, call);
    }
}

void attributes_note_setting(int attribute)
{
    if (attribute == CU_CLUSTER_WIDTH)
        sets_clusters = true;
}

bool attributes_have_hidden_cluster(void *function, const Call *call)
{
    int width = 0;

    return sets_clusters && function && !call->shape.cluster[0] &&
           (driver()->cuFuncGetAttribute(&width, CU_CLUSTER_WIDTH, function) || width);
}
