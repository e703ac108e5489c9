// Writes the data set of `make demo`.

#include <cstdio>
#include <exception>

#include "tasks/detection/shapes.hpp"

int main(int count, char** words) {
  if (count != 2) {
    std::fputs("usage: make-shapes FOLDER\n", stderr);
    return 2;
  }
  try {
    std::puts(snugnet::write_shapes_data_set(words[1], {256, 256}, 1200, 200).c_str());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
