// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* list_files FUNCTION PATH: prints what that function of the C library finds, a path a line. */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wordexp.h>

static void with_readdir(char *path)
{
	DIR *stream = opendir(path);
	const struct dirent *entry;

	if (!stream)
		err(1, "opendir");
	/* The second reading must find all that the first did. */
	while (readdir(stream))
		;
	rewinddir(stream);
	while ((entry = readdir(stream)))
		if (entry->d_name[0] != '.')
			printf("%s/%s\n", path, entry->d_name);
	closedir(stream);
}

static void print_entries(const char *path, struct dirent **entries, int count)
{
	if (count < 0)
		err(1, "%s", path);
	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.')
			printf("%s/%s\n", path, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
}

static void with_scandir(char *path)
{
	struct dirent **entries = NULL;
	const int count = scandir(path, &entries, NULL, alphasort);

	print_entries(path, entries, count);
}

/* Relative to the root directory. */
static void with_scandirat(char *path)
{
	struct dirent **entries = NULL;
	const int count = scandirat(open("/", O_PATH), path + 1, &entries, NULL, alphasort);

	print_entries(path, entries, count);
}

static void with_glob(char *pattern)
{
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		errx(1, "glob found nothing");
	for (size_t i = 0; i < found.gl_pathc; i++)
		puts(found.gl_pathv[i]);
	globfree(&found);
}

static void with_wordexp(char *words)
{
	wordexp_t found;

	if (wordexp(words, &found, WRDE_NOCMD))
		errx(1, "wordexp failed");
	for (size_t i = 0; i < found.we_wordc; i++)
		puts(found.we_wordv[i]);
	wordfree(&found);
}

static int print_child(const char *path, const struct stat *status, int type, struct FTW *where)
{
	(void)status;
	(void)type;
	if (where->level == 1)
		printf("%.*s%s\n", where->base, path, strrchr(path, '/') + 1);
	return 0;
}

static void with_nftw(char *path)
{
	if (nftw(path, print_child, 8, FTW_PHYS))
		err(1, "nftw");
}

static int print_character_device(const char *path, const struct stat *status, int type)
{
	if (type == FTW_F && S_ISCHR(status->st_mode))
		puts(path);
	return 0;
}

static void with_ftw(char *path)
{
	if (ftw(path, print_character_device, 8))
		err(1, "ftw");
}

static void with_fts(char *path)
{
	FTS *walk = fts_open((char *[]){ path, NULL }, FTS_PHYSICAL, NULL);
	const FTSENT *entry;

	if (!walk)
		err(1, "fts_open");
	while ((entry = fts_read(walk)))
		if (entry->fts_level == 1 && entry->fts_info != FTS_DP)
			printf("%s/%s\n", path, entry->fts_name);
	fts_close(walk);
}

static void with_realpath(char *path)
{
	char *resolved = realpath(path, NULL);

	if (!resolved)
		err(1, "realpath");
	puts(resolved);
	free(resolved);
}

int main(int count, char **words)
{
	static const struct {
		const char *name;
		void (*list)(char *path);
	} functions[] = {
		{ "readdir", with_readdir },
		{ "scandir", with_scandir },
		{ "scandirat", with_scandirat },
		{ "glob", with_glob },
		{ "wordexp", with_wordexp },
		{ "nftw", with_nftw },
		{ "ftw", with_ftw },
		{ "fts", with_fts },
		{ "realpath", with_realpath },
	};

	for (size_t i = 0; count == 3 && i < sizeof(functions) / sizeof(*functions); i++) {
		if (!strcmp(words[1], functions[i].name)) {
			functions[i].list(words[2]);
			return 0;
		}
	}
	errx(2, "usage: list_files FUNCTION PATH");
}
