#include "cli/command.h"
#include "cli/request.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "coordinator/server.h"

#include <math.h>
#include <poll.h>

static void serve_until_stopped(Server *server)
{
    while (!signals_stop_request()) {
        struct pollfd ready = {.fd = server_fd(server), .events = POLLIN};
        poll(&ready, 1, (int)ceil(1000 * fmin(server_due_seconds(server), 1)));
        server_serve(server);
    }
}

static int serve(const Options *options, Error *err)
{
    const char *address = option_text(options, OPTION_HTTP), *token_file = option_text(options, OPTION_TOKEN_FILE);
    CoordinatorConfig config = {.db = request_place(options).db,
                                .http = address ? address : coordinator_config_defaults().http,
                                .reads_need_token = token_file != NULL,
                                .is_private = true};
    const char *token = token_file ? keyring_read_token(options->arena, token_file, err) : NULL;

    if (token_file && !token)
        return EXIT_WITH_ERROR;
    if (!file_exists(config.db))
        log_info("there is no database %s yet, so an empty one is made; --db names another", config.db);
    signals_catch();
    Coordinator *coordinator = coordinator_open(&config, err);
    Server *server = coordinator ? server_start(coordinator, token, err) : NULL;
    int status = server ? EXIT_FINE : EXIT_WITH_ERROR;

    if (server) {
        printf("The dashboard of %s is at %s/\n", config.db, server_url(server));
        fflush(stdout);
        serve_until_stopped(server);
    }
    server_stop(server);
    coordinator_close(coordinator);
    return status;
}

const Command command_serve = {
    .name = "serve",
    .operands = "",
    .summary = "Show a database's trends, regressions and searches in a browser.",
    .example = "kfarm serve --db kfarm.db --http 127.0.0.1:8080",
    .options = "db http token-file",
    .run = serve,
};
