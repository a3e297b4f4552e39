// Preloaded, this kills the process at its FUSE_STEPS-th step. A step is a call that makes a change last, names a file,
// or sends to a server.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static atomic_int steps;

static void step(void) {
    if (atomic_fetch_add(&steps, 1) + 1 == atoi(getenv("FUSE_STEPS"))) kill(getpid(), SIGKILL);
}

#define STEP(type, name, parameters, arguments) \
    type name parameters { \
        step(); \
        return ((type(*) parameters)dlsym(RTLD_NEXT, #name))arguments; \
    }

STEP(int, fsync, (int file), (file))
STEP(int, fdatasync, (int file), (file))
STEP(int, rename, (const char *from, const char *to), (from, to))
STEP(int, link, (const char *from, const char *to), (from, to))
STEP(int, unlink, (const char *path), (path))
STEP(ssize_t, send, (int socket, const void *bytes, size_t count, int flags), (socket, bytes, count, flags))
STEP(ssize_t, sendmsg, (int socket, const struct msghdr *message, int flags), (socket, message, flags))
