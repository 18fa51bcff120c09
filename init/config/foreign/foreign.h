/* The readers of other tools' files. Each only translates, into a document in native keys. */
#pragma once

#include "config/reader.h"

reader_function supervisord_read, procfile_read;
