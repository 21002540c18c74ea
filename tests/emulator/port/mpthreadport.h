typedef int mp_thread_mutex_t;
typedef int mp_thread_recursive_mutex_t;
