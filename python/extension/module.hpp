#pragma once

// What the files of the extension share.

#include <nanobind/nanobind.h>

#include "base/encoding.hpp"
#include "report/json.hpp"
#include "report/text.hpp"

namespace snugnet::python {

namespace nb = nanobind;

/// A message may quote the user's text, which need not be UTF-8 and may end up on a terminal.
inline nb::str to_python(std::string_view text) { return nb::str(printable(text).c_str()); }

template <class Result>
nb::tuple report(const Result& result) {
  return nb::make_tuple(to_python(as_json(result)), to_python(as_text(result)));
}

/// Other Python threads go on meanwhile.
template <class Job>
auto without_gil(const Job& job) {
  const nb::gil_scoped_release released;
  return job();
}

/// predict(), and the predictor behind snugnet.Model.
void add_predictions(nb::module_& core);
/// Operations, and the builder of a Network.
void add_graph(nb::module_& core);
/// Plans and runs such a network on another framework's tensors.
void add_guest(nb::module_& core);

}  // namespace snugnet::python
