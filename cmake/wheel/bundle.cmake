# Runs while a wheel is put together, and copies into it what another machine may lack.

# snugnet_copy_notice(FILE FOLDER) copies the copyright notice of the Debian package that FILE is from, and the
# licences to which that refers.
function(snugnet_copy_notice file folder)
  file(REAL_PATH ${file} file)
  string(REGEX REPLACE "^/usr/" "*/" pattern ${file})  # dpkg may know /usr/lib as /lib
  execute_process(COMMAND dpkg-query --search ${pattern} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:,]+" package "${owner}")
  set(notice /usr/share/doc/${package}/copyright)
  if(NOT EXISTS ${notice})
    message(WARNING "No notice was found for ${file}. Add its licence before you pass this wheel on.")
    return()
  endif()
  file(COPY_FILE ${notice} ${folder}/${package}.txt)

  file(READ ${notice} text)
  string(REGEX MATCHALL "/usr/share/common-licenses/[-.A-Za-z0-9]*[A-Za-z0-9]" licences "${text}")
  foreach(licence IN LISTS licences)
    cmake_path(GET licence FILENAME name)
    if(EXISTS ${licence})
      file(COPY_FILE ${licence} ${folder}/${name})
    endif()
  endforeach()
endfunction()

function(snugnet_patch)
  execute_process(COMMAND ${PATCHELF} ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# snugnet_bundle(FOLDER BINARIES ... HEADERS ...) fills FOLDER/lib with the libraries that BINARIES load, and
# FOLDER/notices with the notices of those and of the libraries that are compiled in from HEADERS.
function(snugnet_bundle folder)
  cmake_parse_arguments(ARG "" "" "BINARIES;HEADERS" ${ARGN})
  file(GET_RUNTIME_DEPENDENCIES MODULES ${ARG_BINARIES} RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|gcc_s|m|mvec|pthread|rt|stdc\\+\\+|z)\\.so")  # every Linux has them

  # A process holds one library of each name. Under its usual name, our libtiff would be forced on Pillow.
  file(MAKE_DIRECTORY ${folder}/lib ${folder}/notices)
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    set(copy ${folder}/lib/snugnet-${name})
    file(COPY_FILE ${library} ${copy})
    snugnet_patch(--set-soname snugnet-${name} ${copy})
    snugnet_patch(--set-rpath $ORIGIN ${copy})
    list(APPEND renamings --replace-needed ${name} snugnet-${name})
  endforeach()
  file(GLOB users ${folder}/snugnet ${folder}/*.so ${folder}/lib/*)
  snugnet_patch(${renamings} ${users})

  foreach(file IN LISTS libraries ARG_HEADERS)
    snugnet_copy_notice(${file} ${folder}/notices)
  endforeach()
endfunction()
