/* A Node addon that is one function, which calls its argument. */
#include <stddef.h>

typedef void *handle;

int napi_get_cb_info(handle env, handle info, size_t *count, handle *arguments, handle *self,
                     void **data);
int napi_call_function(handle env, handle self, handle function, size_t count,
                       const handle *arguments, handle *result);
int napi_create_function(handle env, const char *name, size_t length,
                         handle (*function)(handle, handle), void *data, handle *result);

static handle call_from_c(handle env, handle info)
{
    size_t count = 1;
    handle function, self, result = NULL;
    napi_get_cb_info(env, info, &count, &function, &self, NULL);
    napi_call_function(env, self, function, 0, NULL, &result);
    return result;
}

handle napi_register_module_v1(handle env, handle exports)
{
    napi_create_function(env, "", 0, call_from_c, NULL, &exports);
    return exports;
}
