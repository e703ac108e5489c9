# The front door to the CMake build. docs/development.md describes each target.
#   CUDA_ARCHS=86-real        compiles for these GPU architectures only
#   CMAKE_FLAGS=-DNAME=VALUE  is passed on to CMake
#   TORCH=2.16.0              is the PyTorch that test-torch installs
#   FUZZ_SECONDS=600          is how long each fuzzer runs
#   FUZZ_TARGETS="image text" runs only these fuzzers

CONFIGURE = cmake -S . -G Ninja --log-level=NOTICE -DCMAKE_BUILD_TYPE=Release
FLAGS = $(if $(CUDA_ARCHS),'-DCMAKE_CUDA_ARCHITECTURES=$(CUDA_ARCHS)') $(CMAKE_FLAGS)
AS_ONE_TEXT = -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
CTEST = ctest --output-on-failure --no-tests=error --test-dir
FUZZ_SECONDS = 60
export TORCH ?= 2.11.0
# Long runs and searches over code that shorter tests also reach. `make test` has them.
SLOW_UNDER_SANITIZERS = LearnsShapesIn|ReferenceInBf16|Budgets.All|CardOption.(GivesNoSlowerPlan|FitsYolov4AtAll|UsesEveryFate)|AHugeLayer|LearnsFromScratch|BuiltIn.(AStoppedRun|ModelsLists)|OnABuiltInModel|InTiles.SoDoWindows|TiledPlanner.EveryBudget|Fit.ForSnugnetThePlan|OnMiniMallocs|AVeryLongChain

.PHONY: all deb demo test test-gpu test-programs test-toolchains test-torch install-torch sanitize sanitize-threads fuzz lint format clean
.NOTPARALLEL:

all:
	@tools/install-packages build
	@$(CONFIGURE) -B build $(FLAGS)
	@cmake --build build --target installable

deb: all
	@tools/install-packages deb
	@cpack --config build/CPackConfig.cmake

demo: all
	@cmake --build build --target make-shapes
	@examples/demo

test-programs:
	@tools/install-packages build test
	@tests/deployment/install
	@$(CONFIGURE) -B build -DSNUGNET_TESTS=ON $(FLAGS)
	@cmake --build build

test: test-programs
	@$(CTEST) build
	@tools/test-packages

test-gpu: test-programs
	@SNUGNET_REQUIRE_GPU=1 $(CTEST) build

test-toolchains: test-programs
	@tools/test-toolchains

install-torch:
	@tools/install-packages torch
	@tests/torch/install

test-torch: install-torch
	@ls build-wheel/dist/*.whl >/dev/null 2>&1 || $(MAKE) test
	@tests/torch/run

# GCC's LeakSanitizer guesses wrongly where a loaded module keeps its thread-local data, and crashes reading there.
# Without the guess it still finds leaks.
sanitize: export ASAN_OPTIONS := intercept_tls_get_addr=0:$(ASAN_OPTIONS)
sanitize:
	@tools/install-packages build test
	@$(CONFIGURE) -B build/sanitize -DSNUGNET_TESTS=ON -DSNUGNET_SANITIZE=ON -DSNUGNET_CUDA=OFF \
	  $(AS_ONE_TEXT) $(CMAKE_FLAGS)
	@cmake --build build/sanitize
	@$(CTEST) build/sanitize --parallel $$(nproc) --exclude-regex '$(SLOW_UNDER_SANITIZERS)'

sanitize-threads:
	@tools/install-packages build test
	@$(CONFIGURE) -B build/threads -DSNUGNET_TESTS=ON -DSNUGNET_SANITIZE_THREADS=ON -DSNUGNET_CUDA=OFF $(CMAKE_FLAGS)
	@cmake --build build/threads --target base_test data_test image_test tasks_test
	@RC_PARAMS=seed=1 build/threads/base_test --gtest_brief=1
	@RC_PARAMS=seed=1 build/threads/data_test --gtest_brief=1
	@RC_PARAMS=seed=1 build/threads/image_test --gtest_brief=1
	@RC_PARAMS=seed=1 build/threads/tasks_test --gtest_brief=1

fuzz:
	@tools/install-packages build test fuzz
	@$(CONFIGURE) -B build/fuzz -DSNUGNET_TESTS=ON -DSNUGNET_FUZZ=ON -DSNUGNET_CUDA=OFF \
	  -DCMAKE_CXX_COMPILER=clang++ $(CMAKE_FLAGS)
	@cmake --build build/fuzz --target fuzzers
	@tools/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

lint:
	@tools/install-packages build test lint
	@$(CONFIGURE) -B build -DSNUGNET_TESTS=ON $(FLAGS) -DSNUGNET_JOIN=OFF
	@tools/lint

format:
	@tools/install-packages lint
	@tools/lint --format

clean:
	rm -rf build build-wheel build-toolchains
