/* SPDX-License-Identifier: MIT */
/* The sub-commands of rkaccel trace. @argv starts with the sub-command's name. */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include "../tool.h"

enum status record_command(int argc, char **argv);

#endif
