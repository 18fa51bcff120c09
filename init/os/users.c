#include "os/users.h"

#include "base/text.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>

/* One more, (uid_t)-1, tells the kernel to change nothing. */
#define HIGHEST_ID (UINT32_MAX - 1)

enum {
    USUAL_GROUPS = 16,
    MOST_GROUPS = 65536
};

/* After a look-up that gave nothing: was there no entry, or could the file not be read? */
static bool lookup_failed(void)
{
    return errno == ENOMEM || errno == EMFILE || errno == ENFILE || errno == EIO;
}

static int find_account(const char *user, struct origin origin, struct arena *arena,
                        struct identity *identity, struct error *error)
{
    int64_t number = 0;
    bool numeric = text_to_integer(user, 0, HIGHEST_ID, &number);
    errno = 0;
    const struct passwd *entry = numeric ? getpwuid((uid_t)number) : getpwnam(user);
    if (!entry && lookup_failed())
        return error_system(error, errno, "cannot read /etc/passwd");
    if (!entry && !numeric)
        return error_at(error, origin, "no user '%s' in /etc/passwd (a number needs no entry)",
                        user);
    if (!entry) {
        *identity = (struct identity){.uid = (uid_t)number, .gid = (gid_t)number, .home = "/"};
        return 0;
    }
    if (entry->pw_uid > HIGHEST_ID || entry->pw_gid > HIGHEST_ID)
        return error_at(error, origin, "user '%s' has an invalid id in /etc/passwd", user);
    *identity = (struct identity){
        .uid = entry->pw_uid,
        .gid = entry->pw_gid,
        .name = arena_string(arena, entry->pw_name),
        .home = arena_string(arena, *entry->pw_dir ? entry->pw_dir : "/"),
    };
    return identity->name && identity->home ? 0 : error_no_memory(error);
}

static int find_group(const char *group, struct origin origin, gid_t *gid, struct error *error)
{
    int64_t number;
    if (text_to_integer(group, 0, HIGHEST_ID, &number)) {
        *gid = (gid_t)number;
        return 0;
    }
    errno = 0;
    const struct group *entry = getgrnam(group);
    if (!entry && lookup_failed())
        return error_system(error, errno, "cannot read /etc/group");
    if (!entry || entry->gr_gid > HIGHEST_ID)
        return error_at(error, origin, "no group '%s' in /etc/group (a number needs no entry)",
                        group);
    *gid = entry->gr_gid;
    return 0;
}

static int find_memberships(struct arena *arena, struct identity *identity, struct error *error)
{
    bool listed = identity->name && !identity->group_given;
    for (int room = listed ? USUAL_GROUPS : 1, count; room <= MOST_GROUPS; room = count) {
        gid_t *groups = arena_array(arena, (size_t)room, sizeof *groups);
        if (!groups)
            return error_no_memory(error);
        groups[0] = identity->gid;
        count = room;
        if (!listed || getgrouplist(identity->name, identity->gid, groups, &count) >= 0) {
            identity->groups = groups;
            identity->group_count = (uint32_t)count;
            return 0;
        }
        if (count <= room)
            return error_system(error, errno ? errno : EIO, "cannot read /etc/group");
    }
    return error_set(error, E2BIG, "user '%s' is in too many groups", identity->name);
}

int user_find(const char *user, struct origin origin, struct arena *arena,
              struct identity *identity, struct error *error)
{
    const char *colon = strchr(user, ':');
    const char *account = colon ? arena_text(arena, user, (size_t)(colon - user)) : user;
    if (!account)
        return error_no_memory(error);
    int result = find_account(account, origin, arena, identity, error);
    identity->group_given = colon && colon[1];
    if (!result && identity->group_given)
        result = find_group(colon + 1, origin, &identity->gid, error);
    return result ? result : find_memberships(arena, identity, error);
}
