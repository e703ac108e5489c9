#include "job/guest.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "module.hpp"

namespace snugnet::python {
namespace {

/// Tensors that cross together, time and again. Only their addresses change.
struct Border {
  std::vector<Crossing> crossings;
};

/// Python has addresses and streams as numbers.
std::byte* pointer(uintptr_t address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

std::shared_ptr<GuestDevice> open(const std::string& device, const std::optional<std::string>& card,
                                  bool deterministic) {
  return open_guest_device({.device = device, .card = card, .deterministic = deterministic});
}

void add_port(Border& border, const Guest& guest, const std::string& name, bool inward, DataType type,
              const Crossing::Lengths& lengths, const Crossing::Lengths& strides) {
  Crossing& crossing = border.crossings.emplace_back(guest.port(name, lengths));
  crossing.inward = inward;
  crossing.their_type = type;
  crossing.strides = strides;
}

void cross(Guest& guest, Border& border, const std::vector<uintptr_t>& addresses, uintptr_t stream) {
  ensure(addresses.size() == border.crossings.size(), "each tensor of a border has an address");
  for (size_t index = 0; index < addresses.size(); ++index) border.crossings[index].theirs = pointer(addresses[index]);
  guest.cross(border.crossings, pointer(stream));
}

/// Returns false if the system would not pin the memory to offload to.
bool start(Guest& guest, uintptr_t arena) try {
  guest.start(pointer(arena));
  return true;
} catch (const NoPinnedMemory&) {
  return false;
}

}  // namespace

void add_guest(nb::module_& core) {
  const nb::call_guard<nb::gil_scoped_release> without_the_gil;
  core.def("parse_bytes", [](const std::string& text) { return parse_bytes(text); });
  core.def("format_bytes", [](Bytes bytes) { return format_bytes(bytes); });

  nb::enum_<DataType>(core, "DataType")
      .value("fp32", DataType::fp32)
      .value("bf16", DataType::bf16)
      .value("fp16", DataType::fp16)
      .value("uint8", DataType::uint8);

  core.def("open_guest_device", open, nb::arg(), nb::arg().none(), nb::arg());
  nb::class_<GuestDevice>(core, "GuestDevice")
      .def_prop_ro("name", [](const GuestDevice& own) { return own.context.device_model->device().name; })
      .def_prop_ro("best_precision",
                   [](const GuestDevice& own) { return own.context.device_model->device().best_precision; })
      .def("capacity_bytes", [](const GuestDevice& own) { return own.context.device_model->capacity_bytes(); })
      .def("used_bytes", [](const GuestDevice& own) { return own.used_bytes(); });

  nb::class_<Border>(core, "Border").def(nb::init<>()).def("add", add_port);

  nb::class_<Guest>(core, "Guest")
      .def(nb::init<std::shared_ptr<GuestDevice>, Network, DataType, std::optional<Bytes>>(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg().none())
      .def_prop_ro("overhead_bytes", &Guest::overhead_bytes)
      .def_prop_ro("untiled_floor_bytes", &Guest::untiled_floor_bytes)
      .def("plan",
           [](Guest& guest, Bytes budget) {
             PlanResult result = without_gil([&] { return guest.plan(budget); });
             result.tensors.clear();
             return to_python(as_json(result));
           })
      .def("start", start, without_the_gil)
      .def("stop", &Guest::stop)
      .def("cross", cross, without_the_gil)
      .def(
          "forward", [](Guest& guest, uint64_t seed, uintptr_t stream) { guest.forward(seed, pointer(stream)); },
          without_the_gil)
      .def(
          "backward", [](Guest& guest, uintptr_t stream) { guest.backward(pointer(stream)); }, without_the_gil);
}

}  // namespace snugnet::python
