// A program with Python inside, whose own functions must not be taken for the interpreter's.
#include <Python.h>

#include "target.h"

DISTINCT static PyObject *host_wait(PyObject *self, PyObject *unused)
{
	(void)self, (void)unused;
	puts("ready");
	fflush(stdout);
	return PyLong_FromLong(pause());
}

DISTINCT static int run_modules(void)
{
	static PyMethodDef method = { "host_wait", host_wait, METH_NOARGS, NULL };
	PyDict_SetItemString(PyEval_GetBuiltins(), "host_wait", PyCFunction_New(&method, NULL));
	return PyRun_SimpleString("def script():\n    host_wait()\nscript()") + 1;
}

int main(void)
{
	Py_Initialize();
	return run_modules() + 1;
}
