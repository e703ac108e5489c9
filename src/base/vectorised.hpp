#pragma once

// Compiles a function for each generation of x86 vector units, and picks one as the program loads. So one binary is
// fast on new machines and runs on old ones. Clang cannot do this for templates, nor may a sanitizer be in the way.
#if !defined(__x86_64__) || defined(__clang__) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SNUGNET_VECTORISED
#elif __GNUC__ < 12  // picks by a single feature, not yet by generation
#define SNUGNET_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define SNUGNET_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#endif
