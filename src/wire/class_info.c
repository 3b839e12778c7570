#include "wire/class_info.h"

LAYOUT_DEFINE(class_info, CLASS_INFO_FIELDS, 72);
