/* Gives every public inline function a symbol, for bindings that cannot include a header. */
#undef SYNC_CHECKED
#define SYNC_IMPL_EXPORT_INLINES
#include <sync/all.h>
