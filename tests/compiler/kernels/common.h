/* Every kernel here takes 4,096 random words and owns 8 words of `out` for each work-item. */

#define TEST(name) kernel void name(global uint* out, global const uint* in)
#define MOST 128 /* work-items in a group */
#define SIZE ((int)(get_local_size(0) * get_local_size(1) * get_local_size(2)))
#define LID ((int)((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) \
                   + get_local_id(0)))
#define GROUP ((int)((get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) \
                     + get_group_id(0)))
#define ID ((int)((get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) \
                  + get_global_id(0)))
#define IN(k) in[(ID + 509 * (k)) & 4095]
#define OUT(k) out[ID * 8 + (k)]
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
