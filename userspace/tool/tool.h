/* SPDX-License-Identifier: MIT */
/* What every command of the tool shares. */
#ifndef TOOL_H
#define TOOL_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

enum status {
	STATUS_OK,
	STATUS_FAILED,
	STATUS_USAGE,
};

/* @argv starts with the command's name. */
enum status matmul_command(int argc, char **argv);
enum status conv_command(int argc, char **argv);
enum status overlay_command(int argc, char **argv);
enum status top_command(int argc, char **argv);
enum status bench_command(int argc, char **argv);
enum status qualify_command(int argc, char **argv);
enum status doctor_command(int argc, char **argv);
enum status trace_command(int argc, char **argv);

/* Set by --json: the one thing on standard output is then a JSON object. */
extern bool json_output;

/* Prints and frees @object. */
void print_json(struct json_object *object);

#define ESCAPE_SIZE	sizeof("\\xff")

/* Returns @escaped, which needs ESCAPE_SIZE bytes for each byte of @text and its NUL. */
char *escape_text(char *escaped, const char *text);

/* Tells the user, with unprintable bytes escaped, and returns @status. */
__attribute__((format(printf, 2, 3)))
enum status complain(enum status status, const char *format, ...);

/* Reads a whole decimal or 0x number from 1 to @most, or complains of the argument @name. */
enum status parse_number(const char *name, const char *text, uint32_t most, uint32_t *value);

#endif
