# The campaign is shared by its test and by `soak`, which runs any range of seeds.

file(GLOB campaign_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
list(FILTER campaign_sources EXCLUDE REGEX "/(test_[^/]*|soak)\\.c$")
add_library(weft_campaign STATIC ${campaign_sources})
target_link_libraries(weft_campaign PUBLIC weft_test_support)
target_link_libraries(campaign_seeds PRIVATE weft_campaign)

add_executable(soak ${CMAKE_CURRENT_LIST_DIR}/soak.c)
target_link_libraries(soak PRIVATE weft_campaign)
