cqcheck_library(loader SOURCES loader.cc DEPS cqcheck_runtime ${CMAKE_DL_LIBS})
