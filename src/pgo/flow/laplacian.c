#include "pgo/flow/laplacian.h"

#include "base/numbers.h"

/* The most meshes in a plan, each of which takes time in every solution. */
enum { FREE_MESHES = 1 << 20, MESHES_A_NODE = 64 };

bool laplacian_init(struct laplacian *system, size_t node_count)
{
    *system = (struct laplacian){0};
    return vector_resize(&system->nodes, node_count) && vector_resize(&system->links, 1);
}

void laplacian_fini(struct laplacian *system)
{
    vector_fini(&system->nodes);
    vector_fini(&system->links);
    map_fini(&system->link_between);
    vector_fini(&system->order);
    vector_fini(&system->rays);
    vector_fini(&system->meshes);
}

uint32_t laplacian_link(struct laplacian *system, uint32_t a, uint32_t b)
{
    struct map_entry *entry = map_put(&system->link_between, id_pair(MIN(a, b), MAX(a, b)));
    if (!entry || entry->number)
        return entry ? (uint32_t)entry->number : 0;
    struct laplacian_node *nodes = system->nodes.items;
    uint32_t id = (uint32_t)system->links.count;
    if (!vector_push(&system->links,
                     (struct laplacian_link){{a, b}, {nodes[a].first_link, nodes[b].first_link}}))
        return 0;
    nodes[a].degree++;
    nodes[b].degree++;
    entry->number = nodes[a].first_link = nodes[b].first_link = id;
    return id;
}

static uint32_t far_end(const struct laplacian *system, uint32_t link, uint32_t node)
{
    const uint32_t *ends = system->links.items[link].ends;
    return ends[ends[0] == node];
}

static bool detach(struct laplacian *system, uint32_t id)
{
    struct laplacian_node *node = &system->nodes.items[id];
    node->is_eliminated = true;
    node->first_ray = (uint32_t)system->rays.count;
    for (uint32_t link = node->first_link; link;) {
        struct laplacian_node *neighbour = &system->nodes.items[far_end(system, link, id)];
        if (!neighbour->is_eliminated) {
            neighbour->degree--;
            if (!vector_push(&system->rays, link))
                return false;
        }
        link = system->links.items[link].next[system->links.items[link].ends[1] == id];
    }
    return vector_push(&system->order, id);
}

static bool plan_elimination(struct laplacian *system, uint32_t id)
{
    if (!detach(system, id))
        return false;
    const struct laplacian_node *node = &system->nodes.items[id];
    const uint32_t *rays = system->rays.items + node->first_ray;
    for (uint32_t i = 0; i < node->degree; i++) {
        for (uint32_t j = 0; j < i; j++) {
            uint32_t mesh =
                laplacian_link(system, far_end(system, rays[i], id), far_end(system, rays[j], id));
            if (!mesh || !vector_push(&system->meshes, mesh))
                return false;
        }
    }
    return true;
}

bool laplacian_plan(struct laplacian *system)
{
    size_t most_meshes = FREE_MESHES + MESHES_A_NODE * system->nodes.count;
    for (uint32_t limit = 2; system->order.count + 1 < system->nodes.count; limit += 1 + limit / 8)
        for (uint32_t id = 1; id < system->nodes.count; id++) {
            const struct laplacian_node *node = &system->nodes.items[id];
            if (node->is_eliminated || node->degree > limit)
                continue;
            system->is_too_dense =
                system->meshes.count + (size_t)node->degree * node->degree / 2 > most_meshes;
            if (system->is_too_dense)
                return true;
            if (!plan_elimination(system, id))
                return false;
        }
    return true;
}

void laplacian_clear(struct laplacian *system)
{
    for (size_t i = 0; i < system->links.count; i++)
        system->links.items[i].conductance = 0;
    for (size_t i = 0; i < system->nodes.count; i++)
        system->nodes.items[i].value = 0;
}

/* Leaves in each ray its share of the node's conductance, and in the node the potential that its
 * own current gives it above its neighbours. Gives the next node's meshes. */
static const uint32_t *eliminate(struct laplacian *system, uint32_t id, const uint32_t *mesh)
{
    struct laplacian_node *node = &system->nodes.items[id];
    struct laplacian_link *links = system->links.items;
    const uint32_t *rays = system->rays.items + node->first_ray;
    double total = 0;
    for (uint32_t i = 0; i < node->degree; i++)
        total += links[rays[i]].conductance;
    node->value /= total;
    for (uint32_t i = 0; i < node->degree; i++) {
        double conductance = links[rays[i]].conductance;
        system->nodes.items[far_end(system, rays[i], id)].value += conductance * node->value;
        for (uint32_t j = 0; j < i; j++)
            links[*mesh++].conductance += conductance * links[rays[j]].conductance;
        links[rays[i]].conductance /= total;
    }
    return mesh;
}

void laplacian_solve(struct laplacian *system)
{
    struct laplacian_node *nodes = system->nodes.items;
    const uint32_t *mesh = system->meshes.items;
    for (size_t i = 0; i < system->order.count; i++)
        mesh = eliminate(system, system->order.items[i], mesh);
    nodes[0].value = 0;
    for (size_t i = system->order.count; i--;) {
        uint32_t id = system->order.items[i];
        const uint32_t *rays = system->rays.items + nodes[id].first_ray;
        for (const uint32_t *ray = rays; ray < rays + nodes[id].degree; ray++)
            nodes[id].value +=
                system->links.items[*ray].conductance * nodes[far_end(system, *ray, id)].value;
    }
}
