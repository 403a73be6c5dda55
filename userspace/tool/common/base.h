/* SPDX-License-Identifier: MIT */
/* Macros and units. */
#ifndef COMMON_BASE_H
#define COMMON_BASE_H

#define COUNT(array)	(sizeof(array) / sizeof(*(array)))
/* The parameter numbered @at is a printf format. */
#define FORMAT(at)	__attribute__((format(printf, at, (at) + 1)))

#define NS_PER_US	1000
#define NS_PER_MS	1000000
#define NS_PER_S	1000000000
#define HZ_PER_MHZ	1000000
#define BYTES_PER_KIB	1024
#define BYTES_PER_MIB	1048576
#define PERCENT		100

#endif
