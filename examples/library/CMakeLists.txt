# A project of its own, which uses an installed Snugnet:
#   cmake -S examples/library -B build-example -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-example
cmake_minimum_required(VERSION 3.22)
project(train-within LANGUAGES CXX)

find_package(snugnet 0.1 REQUIRED)

add_executable(train-within train_within.cpp)
target_link_libraries(train-within PRIVATE snugnet::snugnet)
