#include "tasks/classification/packed_sets.hpp"

#include "fuzz/harness.hpp"

namespace snugnet::fuzz::target {

/// Two parts are MNIST's images and labels. One is a file of CIFAR-10, and then of CIFAR-100. Any may be gzipped.
void packed_sets(std::string_view input) {
  const auto read_beside = [](const Path& file, int64_t channels, int64_t classes) {
    const ClassSets sets = read_packed_sets(file.parent_path(), channels, classes, ignore_warning).value();
    const int64_t last = sets.training->images().size() - 1;
    require(sets.training->images().read(last, channels).shape.channels == channels &&
                sets.training->class_of(last) < classes,
            "the last image can be read, and has a class of the model's");
  };
  const std::string_view first = take_part(input);
  if (input.empty()) {
    accepts([&] { read_beside(write_scratch("cifar-10/data_batch_1.bin", first), 3, 10); });
    read_beside(write_scratch("cifar-100/train.bin", first), 1, 100);
  } else {
    write_scratch("mnist/train-labels-idx1-ubyte", input);
    read_beside(write_scratch("mnist/train-images-idx3-ubyte", first), 3, 10);
  }
}

}  // namespace snugnet::fuzz::target
