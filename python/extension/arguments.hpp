#pragma once

// How a job's arguments come from Python.

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "api/snugnet.hpp"
#include "base/bytes.hpp"
#include "module.hpp"

namespace snugnet::python {

/// Lets Python's signal handlers run, and throws what they raise.
inline void heed_signals() {
  const nb::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

/// Python hands over a job's arguments as the attributes of one object.
template <class Value>
void take(nb::handle arguments, const char* name, Value& value) {
  const nb::object given = arguments.attr(name);
  if (!nb::try_cast(given, value))
    throw nb::type_error((std::string(name) + " cannot be " + nb::repr(given).c_str()).c_str());
}

// Callbacks hold handles, which may be copied without the GIL. The caller's arguments keep their objects alive.

inline Options options_from(nb::handle arguments) {
  Options options;
  take(arguments, "device", options.device);
  take(arguments, "precision", options.precision);
  take(arguments, "card", options.card);
  take(arguments, "seed", options.seed);
  take(arguments, "deterministic", options.deterministic);
  take(arguments, "overrides", options.overrides);
  for (const auto& [name, bytes] : {std::pair("memory", &options.memory), {"host_memory", &options.host_memory}}) {
    std::optional<std::string> size;
    take(arguments, name, size);
    if (size) *bytes = parse_bytes(*size);
  }
  options.warn = [arguments](const std::string& warning) {
    const nb::gil_scoped_acquire held;
    arguments.attr("warn")(to_python(warning));
  };
  options.note = [arguments](const std::string& note) {
    const nb::gil_scoped_acquire held;
    arguments.attr("note")(to_python(note));
  };
  return options;
}

}  // namespace snugnet::python
