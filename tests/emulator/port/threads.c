// One thread. Thread support is on because, as on the ESP32, every call then fetches its state.

#include "py/runtime.h"

mp_state_thread_t *mp_thread_get_state(void) {
    return &mp_state_ctx.thread;
}

mp_uint_t mp_thread_create(void *(*entry)(void *), void *argument, size_t *stack_size) {
    mp_raise_NotImplementedError(NULL);
}

mp_uint_t mp_thread_get_id(void) {
    return 1;
}

int mp_thread_mutex_lock(mp_thread_mutex_t *mutex, int wait) {
    return 1;
}

void mp_thread_mutex_init(mp_thread_mutex_t *mutex) {}
void mp_thread_mutex_unlock(mp_thread_mutex_t *mutex) {}
void mp_thread_set_state(mp_state_thread_t *state) {}
void mp_thread_start(void) {}
void mp_thread_finish(void) {}
