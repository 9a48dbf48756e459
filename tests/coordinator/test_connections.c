#include "coordinator/connections.h"

#include "tests/unit.h"

#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

enum { MEBIBYTE = 1 << 20 };

typedef struct {
    int ends[2];
    Connection *connection;
} Client;

static Client arrive(Connections *all, double now)
{
    struct sockaddr_in peer = {.sin_family = AF_INET};
    Client client;

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, client.ends), 0);
    client.connection = connections_add(all, client.ends[0], (struct sockaddr *)&peer, now);
    return client;
}

static bool is_cut(const Client *client)
{
    return poll(&(struct pollfd){.fd = client->ends[1], .events = POLLIN}, 1, 0) == 1;
}

static void leave(Connections *all, Client *clients, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        connections_remove(all, clients[i].connection);
        close(clients[i].ends[0]);
        close(clients[i].ends[1]);
    }
    connections_free(all);
}

TEST(each_step_of_a_request_has_a_deadline)
{
    const double deadlines[] = {10, 1 + 30, 1 + 30 + 64, 1 + 30 + 128};
    Connections all = {0};
    Client clients[] = {arrive(&all, 0), arrive(&all, 0), arrive(&all, 0), arrive(&all, 0)};

    connection_await_request(clients[1].connection, 1);
    connection_await_body(clients[2].connection, MEBIBYTE, true, 1);
    assert_true(connection_await_reader(&all, clients[3].connection, 2 * (size_t)MEBIBYTE, 0, 1));
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        assert_true(connections_expire(&all, deadlines[i] - 0.5) == deadlines[i]);
        assert_false(is_cut(&clients[i]));
        connections_expire(&all, deadlines[i]);
        assert_true(is_cut(&clients[i]));
    }
    leave(&all, clients, COUNT_OF(clients));
}

TEST(a_large_answer_gets_the_room_of_a_slow_reader_but_not_of_a_new_one)
{
    const size_t large = 100 * (size_t)MEBIBYTE;
    Connections all = {0};
    Client clients[] = {arrive(&all, 0), arrive(&all, 0), arrive(&all, 0)};

    assert_true(connection_await_reader(&all, clients[0].connection, large, large, 0));
    assert_false(connection_await_reader(&all, clients[1].connection, MEBIBYTE, MEBIBYTE, 1));
    assert_true(connection_await_reader(&all, clients[2].connection, 1000, 1000, 1));
    assert_false(is_cut(&clients[0]));
    assert_true(connection_await_reader(&all, clients[1].connection, MEBIBYTE, MEBIBYTE, 3));
    assert_true(is_cut(&clients[0]));
    assert_false(is_cut(&clients[2]));
    leave(&all, clients, COUNT_OF(clients));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_step_of_a_request_has_a_deadline),
        cmocka_unit_test(a_large_answer_gets_the_room_of_a_slow_reader_but_not_of_a_new_one)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
