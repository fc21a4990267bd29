cmake_minimum_required(VERSION 3.20)
project(pgmkit LANGUAGES CXX)

option(PGMKIT_WERROR "Treat compiler warnings as errors" OFF)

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

file(GLOB core_sources CONFIGURE_DEPENDS cpp/*/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/cpp/bindings/[^/]*$")
find_package(Threads REQUIRED)
add_library(pgmkit_core STATIC ${core_sources})
target_include_directories(pgmkit_core PUBLIC cpp)
target_link_libraries(pgmkit_core PUBLIC Threads::Threads)

if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  # NO_EXTRAS leaves out link-time optimisation, which could mix instruction sets.
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE pgmkit_core)
  install(TARGETS _core DESTINATION pgmkit)
endif()
