cmake_minimum_required(VERSION 3.21)
project(pgmkit LANGUAGES CXX)

option(PGMKIT_WERROR "Treat compiler warnings as errors" OFF)
option(PGMKIT_UNITY "Compile the files of a folder together, which is three times as fast" ON)
set(PGMKIT_SANITIZE "" CACHE STRING "The value of -fsanitize, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Fused multiply-adds would make scores depend on the processor.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow)
if(PGMKIT_WERROR)
  add_compile_options(-Werror)
endif()
if(PGMKIT_UNITY AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-subobject-linkage)  # it takes the files of a unit for headers
endif()
if(PGMKIT_SANITIZE)
  add_compile_options(-fsanitize=${PGMKIT_SANITIZE} -fno-sanitize-recover=all -g1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${PGMKIT_SANITIZE})
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/cpp/(bindings/[^/]*|kernels/[^/]*kernels.cpp)$")
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/kernels/*kernels.cpp)
find_package(Threads REQUIRED)
add_library(pgmkit_core STATIC ${core_sources})
target_include_directories(pgmkit_core PUBLIC cpp)
target_compile_features(pgmkit_core PUBLIC cxx_std_20)
target_link_libraries(pgmkit_core PUBLIC Threads::Threads)
set_target_properties(pgmkit_core PROPERTIES UNITY_BUILD ${PGMKIT_UNITY} UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS core_sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/cpp)
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

function(add_kernels name vector_bytes)
  add_library(${name}_kernels OBJECT ${kernel_sources})
  target_include_directories(${name}_kernels PRIVATE cpp)
  target_compile_definitions(${name}_kernels PRIVATE
    KERNEL_NAME="${name}" KERNEL_SET=${name} KERNEL_TABLE=${name}_kernels
    KERNEL_VECTOR_BYTES=${vector_bytes})
  target_compile_options(${name}_kernels PRIVATE -O3 ${ARGN})
  target_sources(pgmkit_core PRIVATE $<TARGET_OBJECTS:${name}_kernels>)
endfunction()

add_kernels(portable 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 32 -mavx2)
  add_kernels(avx512 64 -mavx512f -mavx512bw -mavx512vl -mavx512dq)
  target_compile_definitions(pgmkit_core PRIVATE PGMKIT_X86_KERNELS)
endif()

if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  # NO_EXTRAS leaves out link-time optimisation, which could mix instruction sets.
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE pgmkit_core)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")  # see cpp/bindings/exiting.cpp
    target_link_options(_core PRIVATE LINKER:--wrap=__gxx_personality_v0)
  endif()
  # Two halves or so, to keep two cores busy.
  set_target_properties(_core PROPERTIES UNITY_BUILD ${PGMKIT_UNITY} UNITY_BUILD_BATCH_SIZE 12)
  install(TARGETS _core DESTINATION pgmkit)
endif()
