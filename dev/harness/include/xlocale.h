/* glibc dropped this header, but some PostgreSQL builds were configured with it. */
#include <locale.h>
