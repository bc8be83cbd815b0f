# shellcheck shell=bash
need g++

take_programs g++ c++
