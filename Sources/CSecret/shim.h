#pragma once
#include <stddef.h>

// libsecret and GLib are loaded at run time, so building needs none of their headers. These are the two structures
// whose layout is needed, which GLib keeps stable, and the one variadic call, which Swift cannot make.

// GTypeQuery
typedef struct {
    size_t type;
    const char *name;
    unsigned class_size;
    unsigned instance_size;
} KeyberthTypeQuery;

// The start of GObjectClass
typedef struct {
    size_t type;
    void *construct_properties;
    void *constructor;
} KeyberthObjectClass;

// Starts to open a session with the provider that has the unique name `owner`. `make` is g_async_initable_new_async.
static inline void keyberth_service_open(
    void *make, size_t type, void *connection, const char *owner, void *cancellable,
    void (*done)(void *, void *, void *), void *data
) {
    enum { default_priority = 0, no_properties_and_no_signals = 1 | 2, open_session = 2 };
    ((void (*)(size_t, int, void *, void (*)(void *, void *, void *), void *, const char *, ...))make)(
        type, default_priority, cancellable, done, data, "g-connection", connection, "g-name", owner, "g-object-path",
        "/org/freedesktop/secrets", "g-interface-name", "org.freedesktop.Secret.Service", "g-flags",
        no_properties_and_no_signals, "flags", open_session, NULL);
}
