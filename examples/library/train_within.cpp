// Trains a model in the least memory that gives full speed.

#include <iostream>

#include "api/snugnet.hpp"

int main(int count, char** words) {
  if (count != 3) {
    std::cerr << "usage: train-within DATA MODEL\n";
    return 2;
  }
  try {
    snugnet::Options options = {.warn = [](const std::string& warning) { std::cerr << warning << '\n'; }};
    options.memory = snugnet::plan(words[2], options).fastest_bytes;
    std::cout << "training in " << *options.memory << " bytes\n";

    snugnet::TrainRequest request = {.data = words[1], .model = words[2]};
    request.on_iteration = [](const snugnet::Progress& progress) {
      std::cout << "iteration " << progress.iteration << ": loss " << progress.loss << '\n';
    };
    const snugnet::TrainResult result = snugnet::train(request, options);
    std::cout << "wrote " << result.weights.string() << '\n';
    return 0;
  } catch (const snugnet::InputError& error) {
    std::cerr << error.what() << '\n';
    return 2;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
