// The native methods of Poses.java.
#include <jni.h>
#include <pthread.h>
#include <unistd.h>

JNIEXPORT void Java_Poses_callBack(JNIEnv *env, jclass poses);
JNIEXPORT void Java_Poses_pauseWithoutFrame(JNIEnv *env, jclass poses);
JNIEXPORT void Java_Poses_lockMutex(JNIEnv *env, jclass poses);

static pthread_mutex_t native_lock = PTHREAD_MUTEX_INITIALIZER;

void Java_Poses_callBack(JNIEnv *env, jclass poses)
{
	jmethodID method = (*env)->GetStaticMethodID(env, poses, "calledBack", "()V");
	for (;;)
		(*env)->CallStaticVoidMethod(env, poses, method);
}

// Nothing here saves the interpreter's frame pointer.
void Java_Poses_pauseWithoutFrame(JNIEnv *env, jclass poses)
{
	(void)env, (void)poses;
	for (;;)
		pause();
}

void Java_Poses_lockMutex(JNIEnv *env, jclass poses)
{
	(void)env, (void)poses;
	if (pthread_mutex_lock(&native_lock) != 0)
		_exit(1);
}
