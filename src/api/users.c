#include "api/users.h"

#include <crypt.h>

#include "config/words.h"

enum { USERS_MAX = 1000, NAME_MAX_BYTES = 64, HEADER_MAX_BYTES = 1024, RECORDS = 1 << 16 };

struct user {
	char *name, *hash;
	char *known; /* a keyed digest of the password that last passed, since crypt is slow */
};

/* Addresses share these by their hash, so that no number of them can exhaust or flush the table. */
struct record {
	uint64_t window_end_us;
	unsigned failures;
};

struct users {
	GPtrArray *list;
	char *secret;
	GMutex lock;	   /* over the records and what is known */
	GMutex crypt_lock; /* one slow check at a time, so that guesses cannot outrun the limit */
	struct record records[RECORDS];
};

static void free_user(void *data)
{
	struct user *user = data;

	g_free(user->name);
	g_free(user->hash);
	g_free(user->known);
	g_free(user);
}

static struct user *find_user(const struct users *users, const char *name)
{
	for (unsigned i = 0; i < users->list->len; i++)
		if (strcmp(((struct user *)users->list->pdata[i])->name, name) == 0)
			return users->list->pdata[i];
	return NULL;
}

/* DES and MD5 are quickly broken, and a password in plain text would pass for a DES hash. */
static bool is_usable_hash(const char *hash)
{
	static const struct {
		const char *prefix;
		size_t last_field_bytes;
	} methods[] = { { "$2a$", 53 }, { "$2b$", 53 }, { "$2y$", 53 }, { "$5$", 43 },
			{ "$6$", 86 },	{ "$y$", 43 },	{ "$7$", 43 } };

	for (unsigned i = 0; i < G_N_ELEMENTS(methods); i++)
		if (g_str_has_prefix(hash, methods[i].prefix))
			return strlen(strrchr(hash, '$') + 1) == methods[i].last_field_bytes &&
			       crypt_checksalt(hash) != CRYPT_SALT_INVALID;
	return false;
}

/* Returns what is wrong, or NULL. Nothing of the line is shown, since it may be a secret. */
static const char *add_user(struct users *users, const char *line)
{
	g_auto(GStrv) fields = g_strsplit(line, ":", 3);

	if (!fields[0] || !fields[1])
		return "expected NAME:HASH";

	const char *name = g_strstrip(fields[0]), *hash = g_strstrip(fields[1]);

	if (!*name || strlen(name) > NAME_MAX_BYTES ||
	    name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.@")])
		return "a name has up to 64 letters, digits, '_', '-', '.' and '@'";
	if (!is_usable_hash(hash))
		return "this is no whole bcrypt, SHA-crypt or yescrypt hash; make one with "
		       "`htpasswd -nB NAME` or `openssl passwd -6`";
	if (find_user(users, name))
		return "an earlier line has the same name";
	if (users->list->len == USERS_MAX)
		return "more than 1000 users";

	struct user *user = g_new(struct user, 1);

	*user = (struct user){ g_strdup(name), g_strdup(hash) };
	g_ptr_array_add(users->list, user);
	return NULL;
}

struct users *users_parse(const char *file, const char *text, GError **error)
{
	struct users *users = g_new0(struct users, 1);
	const char *fault = NULL;
	AUTO_LINES lines;

	users->list = g_ptr_array_new_with_free_func(free_user);
	users->secret = g_uuid_string_random();
	g_mutex_init(&users->lock);
	g_mutex_init(&users->crypt_lock);
	lines_init(&lines, file, text);
	for (char *line; !fault && (line = lines_next(&lines));)
		if (*words_uncomment(line))
			fault = add_user(users, line);
	if (fault)
		error_at(error, file, lines.number, "%s", fault);
	else if (!users->list->len)
		error_set(error, "%s names no user; add a line NAME:HASH", file);
	else
		return users;
	users_free(users);
	return NULL;
}

void users_free(struct users *users)
{
	if (!users)
		return;
	g_ptr_array_unref(users->list);
	g_free(users->secret);
	g_mutex_clear(&users->lock);
	g_mutex_clear(&users->crypt_lock);
	g_free(users);
}

/* The name and the password of a Basic header; NULL if it is none. */
static char **read_credentials(const char *authorization)
{
	static const char scheme[] = "Basic ";
	gsize length;

	if (strlen(authorization) > HEADER_MAX_BYTES ||
	    g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) != 0)
		return NULL;

	g_autofree guchar *bytes = g_base64_decode(authorization + strlen(scheme), &length);
	g_autofree char *text = g_strndup((char *)bytes, length);

	return text && strlen(text) == length && strchr(text, ':') ? g_strsplit(text, ":", 2)
								   : NULL;
}

static char *digest_of(const struct users *users, const char *text)
{
	return g_compute_hmac_for_string(G_CHECKSUM_SHA256, (guchar *)users->secret,
					 strlen(users->secret), text, -1);
}

/* Digests are compared, so the time taken tells nothing. An unknown name costs as much. */
static bool password_fits(const struct users *users, const struct user *user, const char *password)
{
	const struct user *model = user ? user : users->list->pdata[0];
	g_autofree struct crypt_data *scratch = g_new0(struct crypt_data, 1);
	const char *hash = crypt_rn(password, model->hash, scratch, sizeof(*scratch));
	g_autofree char *given = digest_of(users, hash ? hash : "");
	g_autofree char *wanted = digest_of(users, model->hash);

	return user && strcmp(given, wanted) == 0;
}

struct attempt {
	struct record *record;
	struct user *user;
	const char *digest;
	uint64_t now_us;
};

/* What can be said without crypt: LOGIN_REFUSED stands for "not known yet". */
static enum login judge_quickly(struct users *users, const struct attempt *attempt)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&users->lock);

	if (attempt->now_us < attempt->record->window_end_us &&
	    attempt->record->failures >= LOGIN_FAILURES_MAX)
		return LOGIN_BLOCKED;
	return attempt->user && g_strcmp0(attempt->user->known, attempt->digest) == 0
		       ? LOGIN_ACCEPTED
		       : LOGIN_REFUSED;
}

static enum login judge_slowly(struct users *users, const struct attempt *attempt,
			       const char *password)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) turn = g_mutex_locker_new(&users->crypt_lock);
	enum login verdict = judge_quickly(users, attempt);

	if (verdict != LOGIN_REFUSED)
		return verdict;

	bool fits = password && password_fits(users, attempt->user, password);
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&users->lock);

	if (fits) {
		g_free(attempt->user->known);
		attempt->user->known = g_strdup(attempt->digest);
		return LOGIN_ACCEPTED;
	}
	if (attempt->now_us >= attempt->record->window_end_us)
		*attempt->record = (struct record){ attempt->now_us + SECONDS(LOGIN_WINDOW_S) };
	attempt->record->failures++;
	return LOGIN_REFUSED;
}

enum login users_login(struct users *users, const char *authorization, const char *address,
		       uint64_t now_us, const char **name)
{
	/* Some clients ask first without a password, which is no guess. */
	if (!authorization)
		return LOGIN_REFUSED;

	g_auto(GStrv) credentials = read_credentials(authorization);
	g_autofree char *digest = digest_of(users, credentials ? credentials[1] : "");
	g_autofree char *place = digest_of(users, address);
	struct attempt attempt = { &users->records[g_str_hash(place) % RECORDS],
				   credentials ? find_user(users, credentials[0]) : NULL, digest,
				   now_us };
	enum login verdict = judge_quickly(users, &attempt);

	if (verdict == LOGIN_REFUSED)
		verdict = judge_slowly(users, &attempt, credentials ? credentials[1] : NULL);
	if (verdict == LOGIN_ACCEPTED)
		*name = attempt.user->name;
	return verdict;
}
