# shellcheck shell=bash
need_debian valgrind valgrind
