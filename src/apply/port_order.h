/* What an operator, or a policy, can have done to a switch's port. */
#pragma once

enum port_order { PORT_ORDER_NONE, PORT_ORDER_RESET, PORT_ORDER_DISABLE, PORT_ORDER_ENABLE };
