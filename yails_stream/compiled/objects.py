"""Read Python's objects from a kernel, by address, through the public C API.

Encoding a dict in Python costs more than answering it. Whoever calls these holds the GIL, and keeps
the object alive.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba.core import types

from yails_stream.compiled.lanes import primitive

_ADDRESS, _LONG = ir.IntType(8).as_pointer(), ir.IntType(64)
_IR_TYPES = {"object": _ADDRESS, "int": ir.IntType(32), "long": _LONG}
_IR_TYPES |= {"double": ir.DoubleType(), "void": ir.VoidType()}


def _api(name: str, result: str, n_arguments: int) -> Any:
    """Declare a C function whose arguments are all addresses."""
    returned = {"double": types.float64, "void": types.none}.get(result, types.int64)

    def call(context: Any, builder: Any, signature: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(_IR_TYPES[result], [_ADDRESS] * n_arguments)
        # numba's own wrappers declare some of these with other pointer types.
        function = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
        pointers = map(builder.inttoptr, arguments, function.function_type.args)
        value = builder.call(function, list(pointers))
        if result == "void":
            return context.get_dummy_value()
        if result == "object":
            return builder.ptrtoint(value, _LONG)
        return builder.sext(value, _LONG) if result == "int" else value

    signature = returned(*[types.int64] * n_arguments)
    return primitive(lambda a=None, b=None, c=None, d=None: signature)(call)


dict_next = _api("PyDict_Next", "int", 4)
dict_get = _api("PyDict_GetItem", "object", 2)
new_type_reference = _api("PyObject_Type", "object", 1)
release = _api("Py_DecRef", "void", 1)
as_double = _api("PyFloat_AsDouble", "double", 1)
as_long = _api("PyLong_AsLongLongAndOverflow", "long", 2)
as_utf8 = _api("PyUnicode_AsUTF8AndSize", "object", 2)
bytes_start = _api("PyBytes_AsString", "object", 1)
bytes_size = _api("PyBytes_Size", "long", 1)
is_true = _api("PyObject_IsTrue", "int", 1)
clear_error = _api("PyErr_Clear", "void", 0)


@primitive(lambda address: types.int64(types.int64))
def byte_at(context: Any, builder: Any, signature: Any, address: Any) -> Any:
    return builder.zext(builder.load(builder.inttoptr(address, _ADDRESS)), _LONG)


@primitive(lambda array: types.int64(array))
def address_of(context: Any, builder: Any, signature: Any, array: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, array).data
    return builder.ptrtoint(data, _LONG)
