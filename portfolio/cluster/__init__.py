"""One solve on all the workers of a Dask cluster.

Each worker runs a solve of its own, with every setting of Kissat and its share of the specialists. The client calls on
each in turn, and carries parcels between them. So no worker depends on another, and none needs a shared disk.
"""
