#include "cli/libraries.h"

#include "common/base/memory.h"

#include <curl/curl.h>
#include <gnutls/gnutls.h>
#include <jansson.h>
#include <microhttpd.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <yaml.h>
#include <zlib.h>
#include <zmq.h>

bool libraries_check(Error *err)
{
    char zeromq[48];
    int major, minor, patch;

    zmq_version(&major, &minor, &patch);
    snprintf(zeromq, sizeof zeromq, "%d.%d.%d", major, minor, patch);
    const struct {
        const char *name, *least, *found;
    } libraries[] = {
        {"ZeroMQ", "4.3.4", zeromq},
        {"libsodium", "1.0.18", sodium_version_string()},
        {"GnuTLS", "3.7.1", gnutls_check_version(NULL)},
        {"libyaml", "0.2.2", yaml_get_version_string()},
        {"libcurl", "7.74.0", curl_version_info(CURLVERSION_NOW)->version},
        {"Jansson", "2.13.1", jansson_version_str()},
        {"libmicrohttpd", "0.9.72", MHD_get_version()},
        {"zlib", "1.2.11", zlibVersion()},
    };

    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (strverscmp(libraries[i].found, libraries[i].least) < 0)
            return error_system(err,
                                "this host's %s is version %s, and kfarm needs %s or later; upgrade it, or take the "
                                "old one off LD_LIBRARY_PATH",
                                libraries[i].name, libraries[i].found, libraries[i].least);
    return true;
}
