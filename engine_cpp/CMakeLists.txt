cmake_minimum_required(VERSION 3.20)
project(volley_engine LANGUAGES CXX)

option(VOLLEY_TESTS "Build the C++ tests instead of the Python module" OFF)
option(VOLLEY_SANITIZE "Build the C++ tests with the address, leak and undefined sanitizers" OFF)
option(VOLLEY_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

add_library(engine INTERFACE)
target_include_directories(engine INTERFACE include)
# Vectors never cross a library boundary, so notes about their calling convention do not apply.
target_compile_options(engine INTERFACE -Wall -Wextra -Wshadow -Wno-psabi -fno-math-errno
                                        $<$<BOOL:${VOLLEY_WERROR}>:-Werror>)

# Lists the games' folders in game_list.hpp. Amazons has several sizes, and is bound by hand.
file(GLOB games CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include/volley/games
     include/volley/games/*/game.hpp)
list(REMOVE_ITEM games amazons/game.hpp)
list(TRANSFORM games REPLACE "(.+)" "#include \"volley/games/\\1\"\n" OUTPUT_VARIABLE includes)
list(TRANSFORM games REPLACE "(.+)/.+" " X(\\1)" OUTPUT_VARIABLE names)
string(JOIN "" game_list "#pragma once\n" ${includes} "#define VOLLEY_EACH_GAME(X)" ${names} "\n")
file(CONFIGURE OUTPUT generated/game_list.hpp CONTENT "${game_list}")
target_include_directories(engine INTERFACE ${PROJECT_BINARY_DIR}/generated)

if(VOLLEY_TESTS)
  file(GLOB_RECURSE tests CONFIGURE_DEPENDS tests/*.cpp)
  add_executable(engine_tests ${tests})
  target_include_directories(engine_tests PRIVATE tests)
  target_link_libraries(engine_tests PRIVATE engine)
  if(VOLLEY_SANITIZE)
    set(sanitizers -fsanitize=address,leak,undefined -fno-sanitize-recover=all)
    target_compile_options(engine_tests PRIVATE -O1 -g1 ${sanitizers})
    target_link_options(engine_tests PRIVATE ${sanitizers})
  endif()
else()
  set(PYBIND11_FINDPYTHON ON)
  find_package(pybind11 CONFIG REQUIRED)
  include(CheckCXXCompilerFlag)

  # These build a module for one instruction set. volley/engine.py imports the widest that can run.
  function(add_module name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;OPTIONS")
    pybind11_add_module(${name} NO_EXTRAS ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE engine)
    target_compile_definitions(${name} PRIVATE VOLLEY_MODULE=${name})
    target_compile_options(${name} PRIVATE ${arg_OPTIONS})
    set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
    install(TARGETS ${name} DESTINATION volley)
  endfunction()

  # `classical` must choose the same moves on every processor, so only the net fuses multiply-adds.
  function(add_engine name)
    add_module(_engine_${name} OPTIONS -O2 -ffp-contract=off ${ARGN} SOURCES bindings/engine.cpp
               bindings/games.cpp bindings/amazons.cpp bindings/mcts.cpp)
  endfunction()
  function(add_kernels name)
    add_module(_kernels_${name} OPTIONS -O2 -ffp-contract=fast ${ARGN} SOURCES bindings/net.cpp)
  endfunction()

  # `volley export` assembles its bot from these, and finds them beside the module.
  install(DIRECTORY bot include DESTINATION volley/engine_cpp)

  # The environments gain little from wider instructions, so they are built once.
  add_module(_envs OPTIONS -O3 -ffp-contract=off SOURCES bindings/envs.cpp bindings/traffic.cpp)

  add_engine(portable)
  add_kernels(portable)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(avx2 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
    add_engine(avx2 ${avx2})
    add_kernels(avx2 ${avx2})
    add_kernels(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
    check_cxx_compiler_flag(-mavxvnni has_avx_vnni) # g++ has it from version 11.
    if(has_avx_vnni)
      add_kernels(avx_vnni ${avx2} -mavxvnni)
    endif()
  endif()
endif()
