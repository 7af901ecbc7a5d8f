# httplib.h marks where its implementation starts and ends. Cut there, it is compiled once instead of in each user.
find_file(HTTPLIB_HEADER httplib.h REQUIRED)
file(READ "${HTTPLIB_HEADER}" whole)
set(border "// ----------------------------------------------------------------------------\n")
string(FIND "${whole}" "${border}" first)
string(FIND "${whole}" "${border}" last REVERSE)
math(EXPR length "${last} - ${first}")
string(SUBSTRING "${whole}" 0 ${first} head)
string(SUBSTRING "${whole}" ${first} ${length} body)
string(SUBSTRING "${whole}" ${last} -1 tail)
string(REPLACE "inline " "" body "${body}")

set(folder "${PROJECT_BINARY_DIR}/generated/httplib")
file(WRITE "${folder}/header.new" "${head}${tail}")
file(WRITE "${folder}/source.new" "#include <httplib.h>\nnamespace httplib {\n${body}}\n")
file(COPY_FILE "${folder}/header.new" "${folder}/httplib.h" ONLY_IF_DIFFERENT)
file(COPY_FILE "${folder}/source.new" "${folder}/httplib.cpp" ONLY_IF_DIFFERENT)

add_library(chgate_httplib STATIC "${folder}/httplib.cpp")
target_include_directories(chgate_httplib SYSTEM BEFORE PUBLIC "${folder}")
target_compile_definitions(chgate_httplib PUBLIC CPPHTTPLIB_OPENSSL_SUPPORT)
# Access tokens that list many groups pass the library's 8 KiB for a header line.
target_compile_definitions(chgate_httplib PRIVATE CPPHTTPLIB_HEADER_MAX_LENGTH=32768)
target_link_libraries(chgate_httplib PUBLIC OpenSSL::SSL Threads::Threads)
