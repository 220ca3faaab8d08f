add_library_in_front(metis own_metis.c symbols.c)
add_engine(metis engine.cpp)
