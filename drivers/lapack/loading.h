// How a library that stands in front of a program's own finds that library, and loads the rest of Starla.
#pragma once

/// The file of the loaded object that holds this address, or null.
const char* file_at(const void* address);

/// Looks in a loaded object and in those that it needs, but not in this library. The object then stays loaded.
void* symbol_in(const char* file, const char* symbol);

/// The function that the code at `caller` would have reached without this library, or null if there is none anywhere.
/// `usual` names the files to load as a last resort, and ends with a null.
void* hidden_function(const char* symbol, const void* caller, const char* const* usual);

/// Loads a file from this library's folder, and gives the result of dlopen.
void* load_beside_this(const char* file);

int is_address_space_limited(void);
