// The least that a verbs program can do: open a device, connect two RC queue pairs, and send once. The yardstick for
// `ibcheck check`. It is for Soft-RoCE, where GID 1 is the IPv4 one, and leaves cleaning up to the kernel. Files that
// are named as arguments are read first.
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <unistd.h>

#include <initializer_list>

int main(int count, char** paths) {
    for (int i = 1; i < count; ++i) {
        static char text[4096];
        const int file = open(paths[i], O_RDONLY | O_NONBLOCK);
        while (read(file, text, sizeof text) == sizeof text) continue;
        close(file);
    }
    ibv_device** devices = ibv_get_device_list(nullptr);
    ibv_context* context = devices != nullptr && devices[0] != nullptr ? ibv_open_device(devices[0]) : nullptr;
    if (context == nullptr) return 1;
    static long buffer;
    ibv_pd* domain = ibv_alloc_pd(context);
    ibv_mr* region = ibv_reg_mr(domain, &buffer, sizeof buffer, IBV_ACCESS_LOCAL_WRITE);
    ibv_cq* queue = ibv_create_cq(context, 2, nullptr, nullptr, 0);
    ibv_qp_init_attr shape{nullptr, queue, queue, nullptr, {1, 1, 1, 1, 0}, IBV_QPT_RC, 1};
    ibv_qp* pairs[] = {ibv_create_qp(domain, &shape), ibv_create_qp(domain, &shape)};
    ibv_qp_attr to{};
    to.port_num = to.ah_attr.port_num = to.ah_attr.is_global = to.ah_attr.grh.sgid_index = to.ah_attr.grh.hop_limit = 1;
    to.path_mtu = IBV_MTU_1024;
    to.timeout = 14;
    int failed = ibv_query_gid(context, 1, 1, &to.ah_attr.grh.dgid);
    for (int i = 0; i < 2; ++i) {
        to.dest_qp_num = pairs[1 - i]->qp_num;
        for (const int mask :
             {IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
              IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                  IBV_QP_MIN_RNR_TIMER,
              IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC}) {
            to.qp_state = static_cast<ibv_qp_state>(pairs[i]->state + 1);
            failed |= ibv_modify_qp(pairs[i], &to, mask | IBV_QP_STATE);
        }
    }
    ibv_sge bytes{reinterpret_cast<uintptr_t>(&buffer), sizeof buffer, region->lkey};
    ibv_recv_wr receive{0, nullptr, &bytes, 1};
    ibv_send_wr send{0, nullptr, &bytes, 1, IBV_WR_SEND};
    ibv_recv_wr* bad_receive = nullptr;
    ibv_send_wr* bad_send = nullptr;
    if (failed != 0 || ibv_post_recv(pairs[1], &receive, &bad_receive) != 0 ||
        ibv_post_send(pairs[0], &send, &bad_send) != 0)
        return 1;
    ibv_wc completion{};
    for (int done = 0; done < 2 && completion.status == IBV_WC_SUCCESS;) done += ibv_poll_cq(queue, 1, &completion);
    return completion.status;
}
