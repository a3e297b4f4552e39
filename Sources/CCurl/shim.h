#pragma once

// libcurl is loaded at run time, so building needs none of its headers. Swift cannot call a variadic function.

static inline int keyberth_curl_with_pointer(void *function, void *handle, int option, const void *value) {
    return ((int (*)(void *, int, ...))function)(handle, option, value);
}

static inline int keyberth_curl_with_number(void *function, void *handle, int option, long value) {
    return ((int (*)(void *, int, ...))function)(handle, option, value);
}
