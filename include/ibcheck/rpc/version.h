#pragma once

/* Fields may be added to any message. Any other change needs a new number, and then the two releases do not meet. */
#define IBCHECK_PROTOCOL 9
