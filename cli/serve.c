#include "cli/command.h"
#include "cli/request.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "coordinator/server.h"

#include <math.h>
#include <poll.h>

enum { OWN_TOKEN_DIGITS = 32 };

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
                                .reads_need_token = token_file ? READS_CLOSED : READS_BY_PLACE,
                                .token_in_link = !token_file,
                                .is_private = true};
    const char *token = token_file ? keyring_read_token(options->arena, token_file, err)
                                   : arena_printf(options->arena, "%.*s", OWN_TOKEN_DIGITS, hash_random().hex);

    if (!token)
        return EXIT_WITH_ERROR;
    if (!file_exists(config.db))
        log_info("there is no database %s yet, so an empty one is made; --db names another", config.db);
    signals_catch();
    Coordinator *coordinator = coordinator_open(&config, err);
    Server *server = coordinator ? server_start(coordinator, token, err) : NULL;
    int status = server ? EXIT_FINE : EXIT_WITH_ERROR;

    if (server) {
        printf("The dashboard of %s is at %s%s\n", config.db, server_url(server), server_link(server) ?: "/");
        if (!token_file && !server_link(server))
            printf("It asks for the token %s, which is new at each start; --token-file gives it a lasting one.\n",
                   token);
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
