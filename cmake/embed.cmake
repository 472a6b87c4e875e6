# Writes OUTPUT, a C++ file that defines EmbeddedFile() over the text of FILES.
set(code "#include \"kernels/runtime/sources.h\"\n\n")
string(APPEND code "const char* opserve::EmbeddedFile(absl::string_view path) {\n")
foreach(path IN LISTS FILES)
  file(READ ${path} text)
  string(APPEND code "  if (path == \"${path}\") return R\"opencl(${text})opencl\";\n")
endforeach()
file(WRITE ${OUTPUT} "${code}  return nullptr;\n}\n")
