/* The native method of Places.java, which calls back. */
#include <jni.h>

JNIEXPORT void Java_com_shop_Places_throughC(JNIEnv *env, jclass places);

static volatile int calls;

__attribute__((noinline)) static void call_back(JNIEnv *env, jclass places)
{
    (*env)->CallStaticVoidMethod(env, places,
                                 (*env)->GetStaticMethodID(env, places, "calledBack", "()V"));
    calls++;
}

JNIEXPORT void Java_com_shop_Places_throughC(JNIEnv *env, jclass places)
{
    call_back(env, places);
    calls++;
}
