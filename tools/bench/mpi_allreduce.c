// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* mpi_allreduce BYTES SECONDS: prints the mean time of one MPI_Allreduce of that size. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	WARM_UP = 3
};

int main(int argc, char **argv)
{
	double *in, *out, start = 0, elapsed = 0;
	int count, rank, rounds = -WARM_UP;

	if (argc != 3)
		return fputs("usage: mpi_allreduce BYTES SECONDS\n", stderr), 2;
	count = (int)(strtoul(argv[1], NULL, 10) / sizeof(double));
	in = calloc(2 * (size_t)count, sizeof(double));
	if (!count || !in)
		abort();
	out = in + count;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	/* The sum's first word tells every rank when the first one's time is up. */
	while (!out[0]) {
		if (!rounds)
			start = MPI_Wtime();
		in[0] = !rank && rounds > 0 && elapsed > strtod(argv[2], NULL);
		MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
		elapsed = MPI_Wtime() - start;
		rounds++;
	}
	if (!rank)
		printf("microseconds %.1f\n", elapsed / rounds * 1e6);
	free(in);
	return MPI_Finalize();
}
